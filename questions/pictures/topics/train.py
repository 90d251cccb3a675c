"""Training: the backward pass, what it keeps in memory, and adapters."""

from typing import Final

from core.arithmetic import counts, kernels, training
from core.catalogue.hardware import get_gpu
from core.catalogue.models import preset
from core.units import GB, show
from questions.pictures import toy
from questions.pictures.drawing import (
    ACTIVATIONS,
    GRADIENTS,
    OPTIMISER,
    SIGNS,
    UNUSED,
    WEIGHTS,
    Bar,
    Bars,
    Cell,
    Equation,
    Grid,
    Hue,
    signed,
)
from questions.pictures.picture import Figure, Frame, choice, declare, figure, slider, switch

_METHODS: Final = {"full": "Every weight", "lora": "LoRA", "qlora": "QLoRA"}
_SIDE: Final = 12


@declare(
    "backward",
    "One matrix in training",
    choice("direction", "Pass", [("forward", "Forward"), ("backward", "Backward")]),
    slider("tokens", "Tokens", [1, 2, 3], 2),
)
def backward(direction: str, tokens: int) -> Frame:
    sizes = {"t": tokens, "i": 4, "o": 6}
    hues: dict[str, Hue] = {"X": ACTIVATIONS, "Y": ACTIVATIONS, "W": WEIGHTS, "d": GRADIENTS}
    products = {"The output": ("ti,io->to", "X W Y")}
    if direction == "backward":
        products = {
            "The gradient to pass to the layer before": ("to,oi->ti", "dY Wᵀ dX"),
            "The gradient of the weights": ("it,to->io", "Xᵀ dY dW"),
        }

    def equation(title: str, pattern: str, names: str) -> Equation:
        shapes = pattern.replace("->", ",").split(",")
        a, b, c = (
            Grid(name, [[Cell(hues[name[0]])] * sizes[columns]] * sizes[rows])
            for name, (rows, columns) in zip(names.split(), map(tuple, shapes), strict=True)
        )
        return Equation(title, [a, "×", b, "=", c])

    work = sum(kernels.einsum_flops(pattern, sizes).value for pattern, _ in products.values())
    return Frame(
        [equation(title, *product) for title, product in products.items()],
        f"The {direction} pass is {show(len(products), 'matmuls')}, or {show(work, 'FLOPs')}.",
        {
            "flops": Figure("FLOPs", work),
            "each": Figure("For each weight and token", work / (tokens * sizes["i"] * sizes["o"])),
        },
        {"Activations": ACTIVATIONS, "Weights": WEIGHTS, "Gradients": GRADIENTS},
    )


@declare(
    "training-memory",
    "Training Llama-3-8B on one sequence, with Adam and fused attention",
    choice("method", "Train", _METHODS.items()),
    switch("checkpointing", "Checkpointing", False),
    slider("tokens", "Tokens", [1024, 2048, 4096, 8192], 4096),
)
def training_memory(method: str, checkpointing: bool, tokens: int) -> Frame:
    rank, gpu = 0 if method == "full" else 16, get_gpu("h100-sxm")
    run = training.TrainingRun(
        preset("llama-3-8b"),
        tokens,
        checkpointing=checkpointing,
        lora_rank=rank,
        qlora=method == "qlora",
    )
    memory = training.memory_per_gpu(run)
    hues: tuple[Hue, ...] = (WEIGHTS, GRADIENTS, OPTIMISER, ACTIVATIONS, UNUSED)
    parts = list(zip(hues, memory.parts, strict=True))
    bars = [Bar(part.label, [(hue, part.value)], show(part.value, "bytes")) for hue, part in parts]
    total = memory.total.value
    whole = Bar("In all", [(hue, part.value) for hue, part in parts], show(total, "bytes"))
    return Frame(
        [
            Bars(
                f"The dashed line is an H100's {show(gpu.memory, 'bytes')}",
                [*bars, whole],
                180 * GB,
                gpu.memory,
            )
        ],
        f"The step needs about {show(total, 'bytes')}, which "
        f"{'fits' if total <= gpu.memory else 'does not fit'} on one H100.",
        {
            "state": Figure(
                "Weights, gradients, optimiser", sum(p.value for p in memory.parts[:3]), "bytes"
            ),
            "activations": figure("Activations", memory.activations),
            "total": figure("In all", memory.total),
        },
    )


@declare(
    "lora",
    f"A change to a {_SIDE} × {_SIDE} matrix, made from two thin ones",
    slider("rank", "Rank, r", [1, 2, 3, 4], 1),
)
def lora(rank: int) -> Frame:
    a = [row[:rank] for row in toy.matrix("a", _SIDE, 4)]
    b = toy.matrix("b", 4, _SIDE)[:rank]

    def drawn(name: str, rows: toy.Matrix) -> Grid:
        return Grid(name, [[signed(value, 2) for value in row] for row in rows])

    trained, d = counts.lora_matrix(rank, _SIDE, _SIDE).value, preset("llama-3-8b").d
    return Frame(
        [
            Equation(
                "",
                [
                    drawn("A", a),
                    "×",
                    drawn("B", b),
                    "=",
                    drawn("Added to W", [toy.times(row, b) for row in a]),
                ],
            )
        ],
        f"At rank {rank}, {show(trained, 'trained numbers')} change all {_SIDE**2} weights.",
        {
            "trained": Figure("Trained", trained),
            "share": Figure(
                f"Share of a matrix {d:,} wide",
                counts.lora_matrix(rank, d, d).value / d**2,
                "share",
            ),
        },
        SIGNS,
    )
