package datasource

// MaxReferenced is how many bytes one file's references may stand for. Forty lines that each double the last would otherwise fill all memory.
const MaxReferenced = 1 << 20

// An allowance is what a file has left of [MaxReferenced].
type allowance struct {
	left    int
	overrun func()
}

func newAllowance(overrun func()) *allowance { return &allowance{MaxReferenced, overrun} }

// spend returns a value, or "" if too little is left for it.
func (a *allowance) spend(value string) string {
	if len(value) <= a.left {
		a.left -= len(value)
		return value
	} else if a.overrun != nil {
		a.overrun()
	}
	return ""
}
