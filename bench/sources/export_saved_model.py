"""SOURCE OUT: saves a Hugging Face tagger as `transformers` exports it. Runs on TensorFlow 2."""

import sys

import transformers
from safetensors.numpy import load_file
from transformers.modeling_tf_pytorch_utils import load_pytorch_state_dict_in_tf2_model


def main() -> None:
    source, out = sys.argv[1:]
    model = transformers.TFBertForTokenClassification(
        transformers.BertConfig.from_pretrained(source)
    )
    model.build_in_name_scope()
    # from_pretrained() fails on PyTorch's weights under newer releases of safetensors.
    load_pytorch_state_dict_in_tf2_model(model, load_file(f"{source}/model.safetensors"))
    serving = model.serving.get_concrete_function(model.input_signature)
    model.save(out, include_optimizer=False, signatures=serving)


if __name__ == "__main__":
    main()
