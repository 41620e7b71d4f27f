/* ctpipe-jpeg, the helper program for the usual compressed slices. It is apart from the one that
 * has GDCM, which takes as long to start as 30 such slices take to decode. */
#include "io/formats/dicom/codecs/codecs.h"
#include "io/formats/dicom/serving/serving.h"

#include <string.h>

static void serve(const ct_dicom_request *request, const char *path, const char *argument) {
    ct_dicom_coding coding = {0};
    if (request->argument_bytes == sizeof coding)
        memcpy(&coding, argument, sizeof coding);
    size_t size = (size_t)request->pixel_bytes;
    uint16_t *pixels = ct_dicom_pixel_room(size);
    ct_dicom_reply reply = {0};
    if (!pixels || !ct_decode_file(path, &coding, pixels, size))
        strcpy(reply.problem, "it is not of the usual kind");
    ct_dicom_send_reply(&reply, NULL);
}

int main(void) {
    return ct_dicom_serve(serve);
}
