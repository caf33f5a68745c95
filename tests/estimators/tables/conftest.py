import pandas as pd
import polars as pl
import pyarrow as pa
import pytest


@pytest.fixture(params=[pd.DataFrame, pl.DataFrame, pa.table], ids=["pandas", "polars", "arrow"])
def frame(request):
    """Makes a table from a dictionary of columns."""
    return request.param
