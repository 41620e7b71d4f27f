#include "core/base/text.h"

#include "core/base/letter_case.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool reserve(ct_text *text, size_t more) {
    if (text->failed)
        return false;
    if (text->length + more < text->capacity)
        return true;
    size_t capacity = 2 * (text->length + more) + 64;
    ctpipe_error ignored;
    char *data = ct_resize(text->data, capacity, 1, &ignored);
    text->failed = !data;
    if (data) {
        text->data = data;
        text->capacity = capacity;
    }
    return data != NULL;
}

void ct_text_append(ct_text *text, const void *bytes, size_t length) {
    if (!reserve(text, length))
        return;
    if (length > 0)
        memcpy(text->data + text->length, bytes, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void ct_text_add(ct_text *text, const char *string) {
    ct_text_append(text, string, strlen(string));
}

void ct_text_printf(ct_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    text->failed |= length < 0;
    if (!reserve(text, (size_t)length))
        return;
    va_start(arguments, format);
    vsnprintf(text->data + text->length, (size_t)length + 1, format, arguments);
    va_end(arguments);
    text->length += (size_t)length;
}

size_t ct_plain_length(const char *string) {
    size_t length = 0;
    while (string[length] >= ' ' && string[length] <= '~')
        length++;
    return length;
}

void ct_text_add_printable(ct_text *text, const char *string) {
    size_t plain = ct_plain_length(string);
    ct_text_append(text, string, plain);
    string += plain;
    for (size_t left = strlen(string); left > 0;) {
        const unsigned char *bytes = (const unsigned char *)string;
        int length = ct_utf8_length(string, left);
        bool is_c1_control = length == 2 && bytes[0] == 0xc2 && bytes[1] < 0xa0;
        if (length == 0 || bytes[0] < 0x20 || bytes[0] == 0x7f || is_c1_control) {
            ct_text_printf(text, "\\x%02x", bytes[0]);
            length = 1;
        } else {
            ct_text_append(text, string, (size_t)length);
        }
        string += length;
        left -= (size_t)length;
    }
}

ctpipe_status ct_text_finish(ct_text *text, char **string, ctpipe_error *error) {
    ct_text_append(text, "", 0);
    *string = text->failed ? NULL : text->data;
    if (!*string) {
        ct_text_free(text);
        return ct_fail_memory(error);
    }
    *text = (ct_text){0};
    return CTPIPE_OK;
}

void ct_text_free(ct_text *text) {
    ct_free(text->data);
    *text = (ct_text){0};
}

int ct_utf8_length(const char *bytes, size_t available) {
    const unsigned char *in = (const unsigned char *)bytes;
    if (available == 0)
        return 0;
    if (in[0] < 0x80)
        return 1;
    int length = in[0] >= 0xf8 ? 0 : in[0] >= 0xf0 ? 4 : in[0] >= 0xe0 ? 3 : in[0] >= 0xc0 ? 2 : 0;
    if (length == 0 || (size_t)length > available)
        return 0;
    uint32_t code = in[0] & (0x7fu >> length);
    for (int i = 1; i < length; i++) {
        if ((in[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (in[i] & 0x3fu);
    }
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= smallest[length] && code <= 0x10ffff && !is_surrogate ? length : 0;
}

bool ct_is_utf8(const char *string) {
    for (size_t left = strlen(string), length; left > 0; string += length, left -= length)
        if ((length = (size_t)ct_utf8_length(string, left)) == 0)
            return false;
    return true;
}

bool ct_ends_with(const char *string, const char *suffix) {
    size_t length = strlen(string), suffix_length = strlen(suffix);
    return length >= suffix_length && ct_same_word(string + length - suffix_length, suffix);
}

/* A program that embeds the library may have chosen a locale with a decimal comma. */
static locale_t enter_c_locale(void) {
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static void leave_c_locale(locale_t previous) {
    locale_t used = uselocale(previous);
    if (used != previous)
        freelocale(used);
}

bool ct_parse_number(const char *string, double *number) {
    if (string[strspn(string, "0123456789+-.eE")] != '\0')
        return false;
    locale_t previous = enter_c_locale();
    char *end;
    double value = strtod(string, &end);
    leave_c_locale(previous);
    if (end == string || *end != '\0' || !isfinite(value))
        return false;
    *number = value;
    return true;
}

ct_number_text ct_rounded(double number, int digits) {
    ct_number_text result;
    locale_t previous = enter_c_locale();
    snprintf(result.text, sizeof result.text, "%.*g", CT_MIN(digits, 17), number);
    /* 1200 reads better than 1.2e+03. */
    if (strchr(result.text, 'e') && fabs(number) >= 1 && fabs(number) < 1e15)
        snprintf(result.text, sizeof result.text, "%.0f", strtod(result.text, NULL));
    leave_c_locale(previous);
    return result;
}

/* Most numbers have a few decimals at most, and need no printf. A division is correctly rounded, so
 * if the millionths give the number back, then so does reading their digits. */
static bool write_millionths(double number, ct_number_text *result) {
    double size = fabs(number), millionths = rint(size * 1e6);
    bool is_zero = number == 0 && !signbit(number);
    if (!(is_zero || (size >= 1e-4 && size < 1e9)) || millionths / 1e6 != size)
        return false;
    char digits[sizeof result->text], *end = digits + sizeof digits, *at = end;
    uint64_t rest = (uint64_t)millionths;
    int decimals = 6;
    for (; decimals > 0 && rest % 10 == 0; decimals--)
        rest /= 10;
    *--at = '\0';
    for (int written = 0; rest > 0 || written <= decimals; written++, rest /= 10) {
        if (written == decimals && decimals > 0)
            *--at = '.';
        *--at = (char)('0' + rest % 10);
    }
    if (number < 0)
        *--at = '-';
    memcpy(result->text, at, (size_t)(end - at));
    return true;
}

ct_number_text ct_number(double number) {
    ct_number_text quick;
    if (write_millionths(number, &quick))
        return quick;
    for (int digits = 15;; digits++) {
        ct_number_text result = ct_rounded(number, digits);
        double back;
        if (digits == 17 || (ct_parse_number(result.text, &back) && back == number))
            return result;
    }
}

ct_number_text ct_byte_size(size_t bytes) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double size = (double)bytes;
    int unit = 0;
    for (; size >= 1024; unit++)
        size /= 1024;
    ct_number_text result;
    snprintf(result.text, sizeof result.text, "%.16s %s",
             ct_rounded(size, size >= 1000 ? 4 : 3).text, units[unit]);
    return result;
}
