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
    return ferror(stdout);
}
