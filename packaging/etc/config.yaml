# The broker's rules, secrets and endpoints: see /usr/share/doc/backstay/docs/rules.md.
