# What the broker's callers may do: see /usr/share/doc/backstay/docs/verbs.md.
verbs: []
