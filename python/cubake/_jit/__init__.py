"""Builds an extension on first use. The program `cubake-load` does the finding and the building.

    api -> extension -> obtain -> core         asks that program for a library
                           `----> importing    brings it into this process

A warm load has a few milliseconds. So `log` is imported on demand, and the others import no `re`,
`json`, `typing`, `logging` or `subprocess`.
"""
