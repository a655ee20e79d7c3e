"""What transformers and sentence-transformers answer, in the JSON forms of `thaw predict`."""

import torch
import transformers
from sentence_transformers import SentenceTransformer
from transformers.utils import ModelOutput

# Pipelines log a page of model names on meeting Replay.
transformers.logging.set_verbosity(transformers.logging.CRITICAL)

MODEL_CLASSES = {
    "classify": transformers.AutoModelForSequenceClassification,
    "tag": transformers.AutoModelForTokenClassification,
    "answer": transformers.AutoModelForQuestionAnswering,
    "fill": transformers.AutoModelForMaskedLM,
    "embed": transformers.AutoModel,
}


def load(folder, task):
    """The model, computing in float32 whatever it was stored in, and its tokenizer."""
    options = {"dtype": torch.float32, "output_loading_info": True}
    model, report = MODEL_CLASSES[task].from_pretrained(folder, **options)
    assert not report["missing_keys"], f"transformers made up {report['missing_keys']}"
    return model.eval(), transformers.AutoTokenizer.from_pretrained(folder)


def encode(tokenizer, rows, **options):
    """One padded batch, as lists. A row holds a text, a pair, or a question and its context."""
    texts = [tuple(row.values()) if len(row) == 2 else row["text"] for row in rows]
    return dict(tokenizer(texts, **{"padding": True, "truncation": True, **options}))


@torch.no_grad()
def forward(model, inputs):
    outputs = model(**{name: torch.tensor(value) for name, value in inputs.items()})
    return {name: tensor.numpy() for name, tensor in outputs.items()}


def classify(model, tokenizer, rows):
    pipe = transformers.TextClassificationPipeline(model=model, tokenizer=tokenizer, device="cpu")
    return pipe(rows, truncation=True)


def tag(model, tokenizer, rows):
    pipe = transformers.TokenClassificationPipeline(model=model, tokenizer=tokenizer, device="cpu")
    found = pipe([row["text"] for row in rows], aggregation_strategy="simple")

    def entity(group):
        span = {"start": int(group["start"]), "end": int(group["end"])}
        return {"label": group["entity_group"], **span, "score": float(group["score"])}

    return [{"entities": [entity(group) for group in groups]} for groups in found]


def answer(model, tokenizer, rows):
    pipe = transformers.QuestionAnsweringPipeline(model=model, tokenizer=tokenizer, device="cpu")
    found = [pipe(**row) for row in rows]
    return [{field: best[field] for field in ("answer", "start", "end")} for best in found]


def fill(model, tokenizer, rows):
    pipe = transformers.FillMaskPipeline(model=model, tokenizer=tokenizer, device="cpu")
    found = [pipe(row["text"], tokenizer_kwargs={"truncation": True}) for row in rows]

    def candidate(guess):
        return {"token": tokenizer.convert_ids_to_tokens(guess["token"]), "score": guess["score"]}

    return [{"candidates": [candidate(guess) for guess in guesses]} for guesses in found]


def embed(model, _tokenizer, rows):
    encoder = SentenceTransformer(model.name_or_path, device="cpu")
    vectors = encoder.encode([row["text"] for row in rows])
    return [{"embedding": vector} for vector in vectors.tolist()]


PREDICTORS = {"classify": classify, "tag": tag, "answer": answer, "fill": fill, "embed": embed}


def predict(task, model, tokenizer, rows):
    expected = PREDICTORS[task](model, tokenizer, rows)
    return [{"row": row, "expect": expect} for row, expect in zip(rows, expected, strict=True)]


class Replay(transformers.BertPreTrainedModel):
    """Gives a pipeline logits from recorded one-row runs, so that transformers decodes them.

    A run's inputs are in Google's order: ids, mask, segments.
    """

    def __init__(self, runs, labels=()):
        super().__init__(transformers.BertConfig(id2label=dict(enumerate(labels))))
        self.anchor = torch.nn.Parameter(torch.zeros(1))  # Pipelines ask a weight for its device.
        self.recorded = {}
        for run in runs:
            [ids], [mask], _ = run["inputs"].values()
            self.recorded[tuple(ids[: sum(mask)])] = run["outputs"]

    def forward(self, input_ids, **_):
        [ids] = input_ids.tolist()
        outputs = ModelOutput()
        for name, value in self.recorded[tuple(ids)].items():
            tensor = torch.tensor(value)
            by_token = name != "logits" or tensor.ndim == 3
            outputs[name] = tensor[:, : len(ids)] if by_token else tensor
        return outputs


def graph_feed(tokenizer, rows, tokens=None, names=("input_ids", "input_mask", "segment_ids")):
    """Inputs for one of Google's graphs, padded to `tokens` or else to the longest row."""
    padding = {"padding": "max_length", "max_length": tokens} if tokens else {}
    batch = encode(tokenizer, rows, **padding)
    columns = (batch["input_ids"], batch["attention_mask"], batch["token_type_ids"])
    return dict(zip(names, columns, strict=True))
