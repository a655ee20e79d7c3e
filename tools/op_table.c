/* Prints docs/ops.md from the importers' own tables. A test checks that the page is up to date. */
#include <stdio.h>
#include <string.h>

#include "formats/keras/layer.h"
#include "formats/tensorflow/lower.h"

static void start_table(const char *heading) {
    printf("\n## %s\n\n| family | names |\n| --- | --- |\n", heading);
}

static void put_tensorflow_family(const tf_op_family *family) {
    printf("| %s |", family->name);
    for (const tf_op *row = family->ops; row->name; row++)
        printf("%s `%s`", row == family->ops ? "" : ",", row->name);
    puts(" |");
}

/* A row may have several names, with spaces between them. */
static void put_keras_family(const keras_family *family) {
    const char *comma = "";
    printf("| %s |", family->name);
    for (const keras_kind *row = family->kinds; row->names; row++) {
        for (const char *name = row->names; *name; name += strspn(name, " "), comma = ",") {
            size_t size = strcspn(name, " ");
            printf("%s `%.*s`", comma, (int)size, name);
            name += size;
        }
    }
    puts(" |");
}

static void put_training(void) {
    puts(
        "\n## In training\n\n"
        "All arithmetic on float32 has a gradient, except these. Training refuses them by name, "
        "unless every weight before them is frozen.\n\n"
        "- Branches, loops, tensor lists and recurrent layers.\n"
        "- Scatters, segment reductions and ragged tensors.\n"
        "- `Lgamma`, and running totals other than sums.\n"
        "- Arithmetic in float16, bfloat16 or float64.\n\n"
        "| op or layer | in training |\n| --- | --- |\n"
        "| `Dropout`, `SpatialDropout1D` to `3D` | drops, following `noise_shape` |\n"
        "| `AlphaDropout`, `GaussianDropout`, `GaussianNoise`, `ActivityRegularization`, the "
        "`Random` image layers | change nothing |\n"
        "| `BatchNormalization` | uses each batch's statistics and moves its own. It keeps to its "
        "own if it is not trainable, has several axes or `renorm`, or in Keras 2 is called with "
        "`training=False` |\n"
        "| `FusedBatchNorm` with stored statistics and channels last | the same, with a momentum "
        "of 0.99 |\n"
        "| `StopGradient`, `PreventGradient`, `stop_gradient` | stop the gradient. An export is "
        "for inference, and leaves them out |\n\n"
        "Training does not follow these parts of a Keras model. When it starts, one notice names "
        "those that the model has, and the loss and optimizer that it uses.\n\n"
        "| in the model | used instead |\n| --- | --- |\n"
        "| the layers above that change nothing, regularizers, constraints, dropout in recurrent "
        "layers | nothing |\n"
        "| an optimizer other than SGD, Adam and AdamW, such as Keras's default, RMSprop | Adam |\n"
        "| `momentum`, `nesterov`, `amsgrad`, `use_ema`, other betas | plain SGD, or Adam with "
        "betas "
        "of 0.9 and 0.999 |\n"
        "| a learning-rate schedule, `decay`, `epsilon`, `weight_decay`, `clipnorm`, "
        "`global_clipnorm`, `clipvalue`, `gradient_accumulation_steps` | thaw's own options, or "
        "their defaults |\n"
        "| a loss other than the three cross-entropies and the mean squared and absolute errors | "
        "the one that fits the output and the targets |\n"
        "| `label_smoothing`, `ignore_class`, `axis`, `reduction`, `loss_weights` | the plain "
        "loss, "
        "averaged |");
}

int main(void) {
    puts("# Ops and layers\n\n"
         "Only what a model's wanted outputs need has to be here, and `thaw inspect` lists what is "
         "missing. [formats.md](formats.md#limits-of-single-ops) has the limits of single ops. "
         "After `make test`, `build/op_table > docs/ops.md` writes this page from the code.");
    start_table("TensorFlow ops");
    for (const tf_op_family *family = tf_op_families; family->name; family++)
        put_tensorflow_family(family);
    start_table("Keras layers");
    for (const keras_family *family = keras_families; family->name; family++)
        put_keras_family(family);
    put_keras_family(&(keras_family){"functions used as layers", keras_functions});
    put_training();
    return ferror(stdout);
}
