"""From `Results` to what a reader sees.

`summary` answers the first questions. Each writer in `sections` yields `blocks`, and `page` draws their
`figures` and fills the template. All take their words from `names`, `wording` and `findings`, and their
numbers from `estimates` and `effects`.
"""
