"""Runs and fine-tunes BERT-class models from the files people have.

>>> import thaw
>>> model = thaw.Model.load("hf:dslim/bert-base-NER")
>>> [entity.text for entity in model.predict("Ada Lovelace lived in London.").entities]
['Ada Lovelace', 'London']
"""

from thaw import layers
from thaw._errors import (
    ArgumentError,
    CancelledError,
    DataError,
    Error,
    FileError,
    ModelError,
    NotFoundError,
    Notice,
    OutOfMemoryError,
    StateError,
    UnsupportedError,
)
from thaw._examples import Examples
from thaw._files import convert, strip
from thaw._lib import native as _native
from thaw._memory import native_memory
from thaw._model import Model
from thaw._options import CompileOptions, FitOptions, LoadOptions
from thaw._predictions import Answer, Candidate, Entity, Mask, Prediction, TokenEmbedding
from thaw._records import RecordReader, RecordWriter
from thaw._reports import Evaluation, LabelScores, Memory, Stats, Step, TensorSpec, TraceEvent
from thaw._sequential import Sequential
from thaw._tokenizer import Tokenizer, Tokens
from thaw._trainer import Trainer

__version__: str = _native.version

__all__ = [
    "Answer",
    "ArgumentError",
    "CancelledError",
    "Candidate",
    "CompileOptions",
    "DataError",
    "Entity",
    "Error",
    "Evaluation",
    "Examples",
    "FileError",
    "FitOptions",
    "LabelScores",
    "LoadOptions",
    "Mask",
    "Memory",
    "Model",
    "ModelError",
    "NotFoundError",
    "Notice",
    "OutOfMemoryError",
    "Prediction",
    "RecordReader",
    "RecordWriter",
    "Sequential",
    "StateError",
    "Stats",
    "Step",
    "TensorSpec",
    "TokenEmbedding",
    "Tokenizer",
    "Tokens",
    "TraceEvent",
    "Trainer",
    "UnsupportedError",
    "convert",
    "layers",
    "native_memory",
    "strip",
]
