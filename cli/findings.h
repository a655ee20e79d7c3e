/* One text's findings as one line of plain output. docs/command.md shows the forms. */
#ifndef THAW_CLI_FINDINGS_H
#define THAW_CLI_FINDINGS_H

#include <thaw/thaw.h>

typedef struct findings_style {
    bool in_place; /* Show entities within the text, and not as a list. */
    bool colour;
} findings_style;

void print_findings(const thaw_predictions *predictions, size_t row, const thaw_text *text,
                    findings_style style);

#endif
