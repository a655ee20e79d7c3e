/* Examples from NumPy's archives: which arrays are the targets, and which the inputs. */
#include <string.h>

#include "base/c_locale.h"
#include "base/checked.h"
#include "base/path.h"
#include "base/reporter.h"
#include "data/examples_features.h"
#include "data/npy.h"

/* An archive may hold several parts of a data set, as "x_train" and "x_test", or "train_images". */
static const char *const parts[] = {"", "train", "test", "val", "valid", "validation", "dev"};
enum { WHOLE, TRAINING_PART };

typedef struct array_name {
    byte_string stem;
    size_t part;
} array_name;

static array_name split_name(const char *name) {
    size_t size = strlen(name);
    for (size_t part = TRAINING_PART; part < COUNT_OF(parts); part++) {
        size_t length = strlen(parts[part]);
        if (size < length + 2)
            continue;
        size_t rest = size - length - 1;
        if (name[rest] == '_' && ascii_casecmp(name + rest + 1, parts[part]) == 0)
            return (array_name){{name, rest}, part};
        if (name[length] == '_' && ascii_ncasecmp(name, parts[part], length) == 0)
            return (array_name){{name + length + 1, rest}, part};
    }
    return (array_name){{name, size}, WHOLE};
}

static bool names_targets(array_name name) {
    static const char *const stems[] = {"y", "label", "labels", "target", "targets"};
    for (size_t i = 0; i < COUNT_OF(stems); i++)
        if (name.stem.size == strlen(stems[i]) &&
            ascii_ncasecmp(name.stem.data, stems[i], name.stem.size) == 0)
            return true;
    return false;
}

static thaw_status fail_listing(const thaw_tensors *arrays, const char *cause, const char *name,
                                const char *option, thaw_error *err) {
    error_set(err, THAW_ERROR_DATA, "%s \"%s\" among", cause, name);
    for (size_t i = 0; i < size_min(arrays->entries.count, 20); i++)
        error_append(err, "%s \"%s\"", i ? "," : "", arrays->entries.items[i].name);
    error_append(err, "; choose with %s", option);
    return THAW_ERROR_DATA;
}

/* The lower, the sooner a part is taken. */
static size_t part_order(size_t part, bool for_evaluation) {
    return for_evaluation && part == TRAINING_PART ? COUNT_OF(parts) : part;
}

static thaw_status find_targets(named_tensor **out, const thaw_tensors *arrays,
                                const thaw_examples_options *options, thaw_error *err) {
    const char *wanted = options->label_column;
    size_t best = SIZE_MAX, ties = 0;
    for (size_t i = 0; i < arrays->entries.count; i++) {
        named_tensor *array = &arrays->entries.items[i];
        array_name name = split_name(array->name);
        size_t order = part_order(name.part, options->for_evaluation);
        if (order > best || (wanted ? strcmp(array->name, wanted) != 0 : !names_targets(name)))
            continue;
        ties = order == best ? ties + 1 : 0;
        best = order;
        *out = array;
    }
    if (best == SIZE_MAX)
        return fail_listing(arrays, "no array is named", wanted ? wanted : "y", "--label-column",
                            err);
    return ties == 0 ? THAW_OK
                     : fail_listing(arrays, "the targets may be in more arrays than", (*out)->name,
                                    "--label-column", err);
}

/* Moves the inputs out of `arrays`: the one that is wanted, or all others of the targets' part. */
static thaw_status move_inputs(thaw_tensors *inputs, thaw_tensors *arrays,
                               const named_tensor *targets, const char *wanted, thaw_error *err) {
    size_t part = split_name(targets->name).part;
    for (size_t i = 0; i < arrays->entries.count; i++) {
        named_tensor *array = &arrays->entries.items[i];
        array_name name = split_name(array->name);
        bool is_input = wanted ? strcmp(array->name, wanted) == 0 : name.part == part;
        if (array == targets || !is_input)
            continue;
        path_buffer stem;
        TRY(path_format(stem, err, "%.*s", (int)name.stem.size, name.stem.data));
        thaw_tensor *moved = array->tensor;
        array->tensor = NULL;
        TRY(tensors_add(inputs, stem, moved, err));
    }
    return inputs->entries.count > 0 ? THAW_OK
                                     : fail_listing(arrays, "no array is named",
                                                    wanted ? wanted : "x", "--text-column", err);
}

static thaw_status take_tensors(thaw_examples *e, thaw_tensors *arrays,
                                const thaw_examples_options *options, thaw_error *err) {
    named_tensor *targets = NULL;
    thaw_tensors *inputs;
    TRY(find_targets(&targets, arrays, options, err));
    TRY(tensors_create(&inputs, err));
    thaw_status status = move_inputs(inputs, arrays, targets, options->text_column, err);
    if (status != THAW_OK) {
        tensors_free(inputs);
        return status;
    }
    reporter to = examples_reporter(options);
    if (!options->label_column && !options->text_column &&
        inputs->entries.count + 1 < arrays->entries.count)
        report_notice(&to,
                      "%s: \"%s\" and its inputs are taken; --label-column chooses another part",
                      e->source, targets->name);
    thaw_tensor *moved = targets->tensor;
    targets->tensor = NULL;
    return examples_adopt_tensors(e, inputs, moved, options->limit, err);
}

static thaw_status take_tokens(thaw_examples *e, const thaw_tensors *arrays,
                               const thaw_examples_options *options, thaw_error *err) {
    token_features f;
    const shape *padded = &token_ids_of(arrays)->shape;
    if (padded->rank != 2)
        return FAIL_EXAMPLE(err, e, 0,
                            "the token ids have the shape %s, and not [examples, tokens]",
                            shape_text(padded).text);
    size_t rows = (size_t)padded->dims[0];
    TRY(examples_blame(token_features_find(&f, arrays, rows, options->label_column, err), e, 0,
                       err));
    for (size_t row = 0; row < rows && (options->limit == 0 || e->count < options->limit); row++)
        TRY(examples_blame(token_features_add(e, &f, row, row + 1, err), e, row + 1, err));
    return THAW_OK;
}

thaw_status examples_read_npz(thaw_examples *e, const char *path,
                              const thaw_examples_options *options, thaw_error *err) {
    thaw_tensors *arrays;
    TRY(tensors_create(&arrays, err));
    thaw_status status = error_at(npz_read(arrays, path, err), err, path);
    reporter to = examples_reporter(options);
    if (status == THAW_OK)
        status = reporter_poll(&to, err);
    if (status == THAW_OK && !options->text_column && token_ids_of(arrays))
        status = take_tokens(e, arrays, options, err);
    else if (status == THAW_OK)
        status = error_at(take_tensors(e, arrays, options, err), err, path);
    tensors_free(arrays);
    return status;
}
