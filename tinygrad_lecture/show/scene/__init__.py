"""The marks that every picture is made of, and their renderers."""
