#include "train/building/head_layers.h"

#include <math.h>
#include <string.h>

enum { MAX_UNITS = 1 << 16, LONGEST_WORD = 40 };

#define DROPOUT "dropout"

/* Digits with at most one point, whatever the locale. NaN for anything else. */
static double read_decimal(const char *text) {
    double digits = 0, divisor = 1;
    bool has_point = false, has_digit = false;
    for (; *text; text++) {
        if (*text == '.' && !has_point) {
            has_point = true;
        } else if (*text >= '0' && *text <= '9') {
            has_digit = true;
            digits = digits * 10 + (*text - '0');
            divisor *= has_point ? 10 : 1;
        } else {
            return NAN;
        }
    }
    return has_digit ? digits / divisor : NAN;
}

static thaw_status read_layer(head_layer *out, const char *word, thaw_error *err) {
    *out = (head_layer){.activation = bert_find_activation(word)};
    if (out->activation)
        return THAW_OK;
    if (strncmp(word, DROPOUT, strlen(DROPOUT)) == 0) {
        const char *rest = word + strlen(DROPOUT);
        out->rate = *rest == ':' ? read_decimal(rest + 1) : NAN;
        return out->rate < 1
                   ? THAW_OK
                   : FAIL(err, THAW_ERROR_ARGUMENT,
                          "\"%s\" needs a rate from 0 to below 1, as in dropout:0.1", word);
    }
    double units = read_decimal(word);
    if (isnan(units))
        return FAIL(err, THAW_ERROR_ARGUMENT,
                    "\"%s\" is no layer; give a number of units, dropout:RATE, or one of relu, "
                    "gelu, tanh, sigmoid and silu",
                    word);
    if (units < 1 || units > MAX_UNITS || strchr(word, '.'))
        return FAIL(err, THAW_ERROR_ARGUMENT,
                    "a dense layer has a whole number of units from 1 to %d, not %s", MAX_UNITS,
                    word);
    out->units = (int64_t)units;
    return THAW_OK;
}

static thaw_status read_layers(head_layers *out, const char *text, thaw_error *err) {
    for (out->count = 0;; text++) {
        text += strspn(text, " ");
        size_t span = strcspn(text, ","), size = span;
        while (size > 0 && text[size - 1] == ' ')
            size--;
        if (out->count == MAX_HEAD_LAYERS)
            return FAIL(err, THAW_ERROR_ARGUMENT, "it may have at most %d layers", MAX_HEAD_LAYERS);
        if (size == 0 || size > LONGEST_WORD)
            return FAIL(err, THAW_ERROR_ARGUMENT,
                        "layer %zu is %s; write the layers as in 768,relu,dropout:0.1",
                        out->count + 1, size ? "too long" : "empty");
        char word[LONGEST_WORD + 1] = {0};
        TRY(read_layer(&out->items[out->count++], memcpy(word, text, size), err));
        text += span;
        if (!*text)
            return THAW_OK;
    }
}

thaw_status head_layers_parse(head_layers *out, const char *text, thaw_error *err) {
    thaw_status status = read_layers(out, text, err);
    if (status != THAW_OK)
        error_prefix(err, "--head %.200s", text);
    return status;
}
