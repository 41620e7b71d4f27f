/* dicom_compress TRANSFER_SYNTAX_UID FILE...: compresses the tests' DICOM files in place. */
#include <gdcmImageChangeTransferSyntax.h>
#include <gdcmImageReader.h>
#include <gdcmWriter.h>

static bool compress(const gdcm::TransferSyntax &syntax, const char *path) {
    gdcm::ImageReader reader;
    reader.SetFileName(path);
    if (!reader.Read())
        return false;
    gdcm::ImageChangeTransferSyntax change;
    change.SetTransferSyntax(syntax);
    change.SetInput(reader.GetImage());
    if (!change.Change())
        return false;
    // A plain Writer, since ImageWriter would rewrite the geometry and the rescale.
    gdcm::File &file = reader.GetFile();
    gdcm::DataElement pixels = change.GetOutput().GetDataElement();
    pixels.SetVR(gdcm::VR::OB);
    file.GetDataSet().Replace(pixels);
    file.GetHeader().Remove(gdcm::Tag(0x0002, 0x0010));
    file.GetHeader().SetDataSetTransferSyntax(syntax);
    gdcm::Writer writer;
    writer.SetFile(file);
    writer.SetFileName(path);
    return writer.Write();
}

int main(int count, char **arguments) {
    for (int i = 2; i < count; i++)
        if (!compress(gdcm::TransferSyntax::GetTSType(arguments[1]), arguments[i]))
            return 1;
    return 0;
}
