package datasource

// An allowance is how many more bytes a file's references may stand for. Forty lines that each double the last would otherwise fill all memory.
type allowance int

func newAllowance() *allowance { return new(allowance(1 << 20)) }

// spend returns a value, or "" if too little is left for it.
func (a *allowance) spend(value string) string {
	if len(value) > int(*a) {
		return ""
	}
	*a -= allowance(len(value))
	return value
}
