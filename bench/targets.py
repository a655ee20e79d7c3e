"""What thaw aims for. A target is met when the median of the rounds meets it."""

from results import PRECISIONS


def by_precision(*figures: float) -> dict[str, float]:
    return dict(zip(PRECISIONS, figures, strict=False))


# Times the speed of the fastest peer.
SPEEDUP = {
    "1x128": by_precision(1.35, 1.25, 1.3),
    "8x128": by_precision(1.15, 1.15, 1.2),
    "1x16": by_precision(1.1, 1.1, 1.2),
    "1x512": by_precision(1.1, 1.1, 1.2),
    "label": by_precision(1.4, 1.4, 1.5),
    "embed": by_precision(1.25, 1.25, 1.4),
    "train": by_precision(2, 1.5),
}
INT8_OVER_ONNX_RUNTIME = {"1x128": 1.8, "8x128": 1.8}
SHARE_OF_AVX2_CEILING = 0.8
PEAK_MB = by_precision(400, 230, 130)
SHARE_OF_LONE_SPEED = 0.4
SHARE_OF_TRAINING_MEMORY = 0.7
