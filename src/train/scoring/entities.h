/* Counting the entities in true and predicted tags, word by word, as conlleval does. */
#ifndef THAW_TRAIN_SCORING_ENTITIES_H
#define THAW_TRAIN_SCORING_ENTITIES_H

#include "text/labels.h"
#include "train/scoring/tally.h"

typedef struct entity_tag {
    size_t type;       /* Counting from 1, with 0 for outside any entity. */
    bool begins, ends; /* Whatever stands before it, or after. */
    bool filler;       /* Its token is no word: X, [CLS]. */
} entity_tag;

typedef struct entity_tally {
    entity_tag *tags; /* One for each label. */
    label_list types;
    label_counts *counts; /* One for each type. */
    entity_tag last_truth, last_choice;
    bool agreeing; /* Both are in an entity of one type, which began at the same word. */
} entity_tally;

thaw_status entity_tally_start(entity_tally *out, arena *memory, const label_list *tags,
                               thaw_error *err);
void entity_tally_add_word(entity_tally *t, size_t truth, size_t choice);
void entity_tally_end_sentence(entity_tally *t);

#endif
