"""A sweep's table as Parquet, a block at a time."""

import json
from pathlib import Path

from .._files import whole_file
from ._calls import import_extra

BLOCK_BYTES = 16 << 20


def write_parquet(table: Path) -> None:
    arrow, csv, parquet = (import_extra(name, "parquet") for name in ("pyarrow", "pyarrow.csv", "pyarrow.parquet"))
    about = table.with_name("sweep.json").read_text(encoding="utf-8")
    types = {
        "world": arrow.int64(),
        **{measure["name"]: arrow.float32() for measure in json.loads(about)["measures"]},
        **dict.fromkeys(("verdict", "cause", "failed_checks"), arrow.string()),
        "ticks": arrow.int32(),
        "hash": arrow.uint64(),
    }
    schema = arrow.schema(types, metadata={"nexus.sweep": about})
    reading = csv.ReadOptions(block_size=BLOCK_BYTES, column_names=list(types), skip_rows=1)
    with (
        table.open("rb") as text,
        whole_file(table.with_suffix(".parquet"), replace=True) as file,
        parquet.ParquetWriter(file, schema) as writer,
    ):
        for block in csv.open_csv(text, reading, convert_options=csv.ConvertOptions(column_types=schema)):
            writer.write_batch(block)
