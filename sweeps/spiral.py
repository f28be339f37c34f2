"""Fits a neural ODE to a decaying spiral with torchdiffeq, as a trial of odesweep."""

import json
import os
import pathlib

import torch
from torchdiffeq import odeint

UPDATES_IN_AN_EPOCH = 10
TIMES = torch.linspace(0, 1, 6)
SPIRAL = torch.tensor([[-0.1, 2.0], [-2.0, -0.1]])


class Field(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = torch.nn.Sequential(torch.nn.Linear(2, 32), torch.nn.Tanh(), torch.nn.Linear(32, 2))
        self.calls = 0

    def forward(self, _: torch.Tensor, state: torch.Tensor) -> torch.Tensor:
        self.calls += 1
        slope: torch.Tensor = self.layers(state)
        return slope


def loss(field: Field, method: str, seed: int) -> torch.Tensor:
    starts = torch.randn(64, 2, generator=torch.Generator().manual_seed(seed))
    truth = starts @ torch.linalg.matrix_exp(TIMES[:, None, None] * SPIRAL)
    field.calls = 0
    return torch.nn.functional.mse_loss(odeint(field, starts, TIMES, method=method, rtol=1e-4, atol=1e-4), truth)


def main() -> None:
    config = json.loads(pathlib.Path(os.environ["ODESWEEP_CONFIG"]).read_text())
    checkpoint = pathlib.Path(os.environ["ODESWEEP_CHECKPOINT_DIR"]) / "state.pt"
    # A slot is one core.
    torch.set_num_threads(1)
    torch.manual_seed(config["seed"])
    field, done = Field(), 0
    optimizer = torch.optim.Adam(field.parameters(), config["learning_rate"])
    if checkpoint.exists():
        state = torch.load(checkpoint)
        field.load_state_dict(state["field"])
        optimizer.load_state_dict(state["optimizer"])
        done = state["epoch"]

    for epoch in range(done + 1, config["epochs"] + 1):
        for update in range(UPDATES_IN_AN_EPOCH):
            optimizer.zero_grad()
            loss(field, config["method"], epoch * UPDATES_IN_AN_EPOCH + update).backward()
            optimizer.step()
        with torch.no_grad():
            validation_loss = loss(field, config["method"], 0).item()
        with open(os.environ["ODESWEEP_METRICS"], "a") as metrics:
            print(json.dumps({"epoch": epoch, "validation_loss": validation_loss, "nfe": field.calls}), file=metrics)
        # The folder can be copied at any moment, so the file appears whole or not at all.
        partial = checkpoint.with_suffix(".partial")
        torch.save({"field": field.state_dict(), "optimizer": optimizer.state_dict(), "epoch": epoch}, partial)
        partial.replace(checkpoint)


if __name__ == "__main__":
    main()
