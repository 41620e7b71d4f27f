/* A helper program's side of protocol.h. */
#ifndef CT_IO_FORMATS_DICOM_SERVING_SERVING_H
#define CT_IO_FORMATS_DICOM_SERVING_SERVING_H

#include "io/formats/dicom/protocol.h"

#include <stddef.h>

typedef void ct_dicom_server(const ct_dicom_request *request, const char *path,
                             const char *argument);

/* Takes requests until the library closes the socket. Returns the program's exit status. */
int ct_dicom_serve(ct_dicom_server *server);
/* The server calls this once for each request. */
void ct_dicom_send_reply(const ct_dicom_reply *reply, const void *payload);
/* The start of CT_DICOM_PIXEL_FILE, with room for `size` bytes. NULL, with errno set, if there is
 * none. */
void *ct_dicom_pixel_room(size_t size);

#endif
