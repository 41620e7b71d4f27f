/* The regions of an RT structure set, and their contours. */
#include "io/formats/dicom/helper/helper.h"
#include "io/formats/dicom/labels/payloads.h"

#include <gdcmReader.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

namespace helper {
namespace {

const Tag REGIONS(0x3006, 0x0020), NUMBER(0x3006, 0x0022), FRAME_OF_REFERENCE(0x3006, 0x0024),
    NAME(0x3006, 0x0026), REGION_CONTOURS(0x3006, 0x0039), CONTOURS(0x3006, 0x0040),
    GEOMETRIC_TYPE(0x3006, 0x0042), POINT_COUNT(0x3006, 0x0046), POINTS(0x3006, 0x0050),
    REFERENCED_NUMBER(0x3006, 0x0084);

int64_t whole_number(const DataSet &set, const Tag &tag) {
    double number = NAN;
    read_numbers(set, tag, &number, 1);
    if (!(std::fabs(number) <= INT32_MAX) || number != std::rint(number))
        throw Problem(CT_CAUSE_BAD_HEADER, "a structure in it has no valid number");
    return static_cast<int64_t>(number);
}

std::vector<ct_dicom_structure> list_regions(const DataSet &top) {
    auto items = sequence_of(top, REGIONS);
    if (items->GetNumberOfItems() > CT_DICOM_MAX_STRUCTURES)
        throw Problem(CT_CAUSE_PAST_LIMIT, "it is past the limit of " +
                                               std::to_string(CT_DICOM_MAX_STRUCTURES) +
                                               " structures; export fewer");
    std::vector<ct_dicom_structure> regions(items->GetNumberOfItems());
    for (size_t i = 0; i < regions.size(); i++) {
        const DataSet &item = items->GetItem(i + 1).GetNestedDataSet();
        regions[i].number = whole_number(item, NUMBER);
        put(regions[i].name, decoded(top, text_of(item, NAME)));
        put(regions[i].frame_uid, decoded(top, text_of(item, FRAME_OF_REFERENCE)));
    }
    if (!regions.empty() && !top.FindDataElement(REGION_CONTOURS))
        throw Problem(CT_CAUSE_CUT_SHORT, "it is cut short, or has no ROIContourSequence");
    return regions;
}

/* Counts the numbers without parsing them. 0 for a contour that encloses nothing. */
int64_t count_points(const DataSet &contour, int64_t &total) {
    if (text_of(contour, GEOMETRIC_TYPE).rfind("CLOSED", 0) != 0)
        return 0;
    std::string text = text_of(contour, POINTS);
    int64_t numbers = text.empty() ? 0 : std::count(text.begin(), text.end(), '\\') + 1;
    double stated = static_cast<double>(numbers / 3);
    read_numbers(contour, POINT_COUNT, &stated, 1);
    if (static_cast<double>(total) + stated > CT_DICOM_MAX_POINTS)
        throw Problem(CT_CAUSE_PAST_LIMIT, "it is past the limit of " +
                                               std::to_string(CT_DICOM_MAX_POINTS) +
                                               " contour points; export fewer structures");
    if (3 * stated != static_cast<double>(numbers))
        throw Problem(CT_CAUSE_BAD_HEADER,
                      "a contour does not have the number of points that it states; "
                      "export the file again");
    total += numbers / 3;
    return numbers >= 9 ? numbers / 3 : 0;
}

/* Newell's method, which holds for any polygon. */
void find_normal(const DataSet &contour, int64_t count, double normal[3]) {
    std::vector<double> points(3 * count);
    read_numbers(contour, POINTS, points.data(), static_cast<int>(points.size()));
    for (int64_t k = 0; k < count; k++) {
        const double *a = &points[3 * k], *b = &points[3 * ((k + 1) % count)];
        for (int i = 0; i < 3; i++)
            normal[i] += (a[(i + 1) % 3] - b[(i + 1) % 3]) * (a[(i + 2) % 3] + b[(i + 2) % 3]);
    }
}

using Visit = std::function<void(size_t region, const DataSet &contour, int64_t points)>;

/* Regions and their contours stand in two lists, which numbers join. */
void each_contour(const DataSet &top, const std::vector<ct_dicom_structure> &regions,
                  const Visit &visit) {
    std::map<int64_t, size_t> by_number;
    for (size_t i = 0; i < regions.size(); i++)
        if (!by_number.emplace(regions[i].number, i).second)
            throw Problem(CT_CAUSE_BAD_HEADER, "two of its structures have the number " +
                                                   std::to_string(regions[i].number) +
                                                   ", so their contours cannot be told apart");
    auto lists = sequence_of(top, REGION_CONTOURS);
    int64_t total = 0;
    for (size_t i = 1; i <= lists->GetNumberOfItems(); i++) {
        const DataSet &list = lists->GetItem(i).GetNestedDataSet();
        auto region = by_number.find(whole_number(list, REFERENCED_NUMBER));
        auto contours = sequence_of(list, CONTOURS);
        for (size_t k = 1; region != by_number.end() && k <= contours->GetNumberOfItems(); k++) {
            const DataSet &contour = contours->GetItem(k).GetNestedDataSet();
            if (int64_t points = count_points(contour, total))
                visit(region->second, contour, points);
        }
    }
}

const DataSet &read_whole(const Request &request, gdcm::Reader &reader) {
    Input input = request.open(request.path);
    reader.SetStream(*input.stream);
    if (!reader.Read())
        throw Problem(CT_CAUSE_CUT_SHORT, "it is cut short, or damaged");
    return reader.GetFile().GetDataSet();
}

} // namespace

void answer_structures(const Request &request, Answer &answer) {
    gdcm::Reader reader;
    const DataSet &top = read_whole(request, reader);
    std::vector<ct_dicom_structure> regions = list_regions(top);
    each_contour(top, regions, [&](size_t region, const DataSet &contour, int64_t points) {
        double *normal = regions[region].normal;
        if (normal[0] == 0 && normal[1] == 0 && normal[2] == 0)
            find_normal(contour, points, normal);
        regions[region].contour_count++;
        regions[region].point_count += points;
    });
    answer.add(regions.data(), regions.size() * sizeof regions[0]);
}

void answer_contours(const Request &request, Answer &answer) {
    gdcm::Reader reader;
    const DataSet &top = read_whole(request, reader);
    std::vector<double> numbers;
    each_contour(
        top, list_regions(top), [&](size_t region, const DataSet &contour, int64_t points) {
            if (region >= request.argument.size() || !request.argument[region])
                return;
            ct_dicom_contour head = {static_cast<int64_t>(region), points};
            numbers.resize(3 * points);
            read_numbers(contour, POINTS, numbers.data(), static_cast<int>(numbers.size()));
            answer.add(&head, sizeof head);
            answer.add(numbers.data(), numbers.size() * sizeof numbers[0]);
        });
}

} // namespace helper
