"""The rules of the hive. No I/O and no clock: values and the time come in, decisions go out."""
