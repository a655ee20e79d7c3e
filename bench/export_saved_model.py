"""SOURCE OUT: saves a Hugging Face tagger as `transformers` exports it. Runs on TensorFlow 2."""

import sys

import transformers


def main() -> None:
    source, out = sys.argv[1:]
    model = transformers.TFBertForTokenClassification.from_pretrained(source)
    model.save(
        out,
        include_optimizer=False,
        signatures=model.serving.get_concrete_function(model.input_signature),
    )


if __name__ == "__main__":
    main()
