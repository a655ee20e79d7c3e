"""A Hugging Face model as a PyTorch module with one output, and plain tensors for inputs."""

from pathlib import Path
from typing import Any

import torch
import transformers


def load(source: Path, task: str, attention: str) -> Any:
    """Its first output is the logits for "label" and "tag", and otherwise the last hidden state."""
    heads: dict[str, Any] = {
        "label": transformers.AutoModelForSequenceClassification,
        "tag": transformers.AutoModelForTokenClassification,
    }
    extra = {} if task in heads else {"add_pooling_layer": False}
    kind = heads.get(task, transformers.AutoModel)
    return kind.from_pretrained(source, attn_implementation=attention, **extra)


class Network(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        self.inputs = ["input_ids", "attention_mask"]
        if model.config.model_type == "bert":
            self.inputs.append("token_type_ids")
        self.eval()

    def forward(self, *tensors: torch.Tensor) -> torch.Tensor:
        output: torch.Tensor = self.model(**dict(zip(self.inputs, tensors, strict=True)))[0]
        return output

    def example(self) -> tuple[torch.Tensor, ...]:
        """Inputs to trace with. They hold padding, lest the mask be traced away."""
        tensors = [torch.ones(2, 8, dtype=torch.int64) for _ in self.inputs]
        tensors[1][1, 5:] = 0
        return tuple(tensors)
