"""The type of each column, and what its cells mean.

`columns` leads a column through these modules, by way of `sparse` if its table is mostly gaps:

1. `dtypes` reduces a type that it came with. Only text goes further.
2. `vectors` and `number_lists` look for several numbers in a cell.
3. `currencies_and_units` takes off a $ or a kg, or else `sizes_and_durations` reads 3 KB and 15ms.
4. `decimals` chooses the decimal mark, and `number_parsing` reads the numbers.
5. `numeric_codes` keeps those such as 007 as text, and `text_columns` takes whatever holds no numbers.

The choices are a `readings.CellReading`, with which `apply_reading` types any part of the table alike.
Times are read later, on demand: `time_options` decides what no cell says, and then `times` tries `epochs`
and `written_times`.

`cellwise` and `shortcuts` keep the cost of each column low in a wide table.
"""
