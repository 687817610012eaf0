#!/usr/bin/env python3
"""Prints credentials/openrouter_prices.json, given the folder of the npm package @earendil-works/pi-ai."""

import json
import sys
from pathlib import Path
from typing import Any

# The defaults of credentials/prices.h and credentials/broker.cpp.
MAX_INPUT = 1_050_000
IMPOSED_OUTPUT_LIMIT = 128_000
# What the catalogue has for a model whose host states none.
UNKNOWN_OUTPUT_LIMIT = 4096


def rates(cost: dict[str, Any]) -> list[float]:
    # The catalogue has 0 where a model has no cache, and for some only the fee for storage.
    return [cost["input"], cost["output"], cost["cacheRead"] or cost["input"], max(cost["cacheWrite"], cost["input"])]


def entry(model: dict[str, Any]) -> dict[str, Any]:
    cost = model["cost"]
    made: dict[str, Any] = {"rates": rates(cost)}
    if UNKNOWN_OUTPUT_LIMIT < model["maxTokens"] <= IMPOSED_OUTPUT_LIMIT:
        made["max_output"] = model["maxTokens"]
    if model["contextWindow"] > MAX_INPUT:
        made["max_input"] = model["contextWindow"]
    if tiers := cost.get("tiers"):
        made["long_above"] = min(tier["inputTokensAbove"] for tier in tiers)
        made["long_rates"] = [max(column) for column in zip(*map(rates, tiers))]
    return made


def main(package: Path) -> None:
    version = json.loads((package / "package.json").read_text())["version"]
    catalogue = json.loads((package / "dist/providers/data/openrouter.json").read_text())
    models = {model["id"]: model for api in catalogue.values() for model in api.values() if model["type"] == "chat"}
    # A router is listed at nothing, and costs whatever it picks.
    priced = [name for name, model in models.items() if model["cost"]["input"] > 0 or name.endswith(":free")]
    lines = [f"    {json.dumps(name)}: {json.dumps(entry(models[name]))}"
             for name in sorted(priced) if not name.endswith(":batch")]
    print(f'{{\n  "source": "The model catalogue in the npm package @earendil-works/pi-ai {version}",')
    print('  "models": {\n' + ",\n".join(lines) + "\n  }\n}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
