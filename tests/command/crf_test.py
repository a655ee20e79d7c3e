"""`predict` on a BiLSTM-CRF gives the decoded tags, not the best of each token's own scores."""

import json

from support import FIXTURES, CommandTest, json_lines, thaw

VOCAB = FIXTURES / "vocab.txt"
LABELS = ["O", "B-PER", "B-LOC", "B-ORG", "X", "[CLS]", "[SEP]"]
TEXTS = [
    "Anna Peter Paris Berlin London",
    "The",
    "We Who Where What the and in to from is",
    "was not very",
]


def entities(text, tags):
    """Each word is one token, and each tag that is shown starts an entity."""
    pairs = zip(text.split(), tags[1:-1], strict=True)
    return [{"text": word, "label": LABELS[tag][2:]} for word, tag in pairs if 1 <= tag <= 3]


class CrfTest(CommandTest):
    def by_hand(self, graph, text):
        """The entities of the decoded tags, and of the best scores."""
        ids = json.loads(thaw("tokenize", VOCAB, "--json", text).stdout)["ids"]
        padding = [0] * (16 - len(ids))
        inputs = {"input_ids": [ids + padding], "input_mask": [[1] * len(ids) + padding]}
        words = ("--inputs", "-", "--output", "pred_ids", "--output", "logits")
        got = json.loads(thaw("run", graph, *words, stdin=json.dumps(inputs)).stdout)
        best = [scores.index(max(scores)) for scores in got["logits"][0]]
        return [entities(text, tags[: len(ids)]) for tags in (got["pred_ids"][0], best)]

    def test_decoded_tags_are_taken_and_markers_hidden(self):
        labels = self.write("labels.txt", "\n".join(LABELS))
        for name in ("crf.pb", "crf_fixed.pb"):
            graph = FIXTURES / "frozen" / name
            decoded, best = zip(*(self.by_hand(graph, text) for text in TEXTS), strict=True)
            self.assertNotEqual(decoded, best)
            for words in ((), ("--output", "pred_ids")):
                with self.subTest(name, words=words):
                    options = ("--vocab", VOCAB, "--labels", labels, "--json", *words)
                    got = json_lines(thaw("predict", graph, *options, *TEXTS).stdout)
                    self.assert_agrees(got, [{"entities": row} for row in decoded])
