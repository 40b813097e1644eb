package policy

// A Class says how far a command's consequence can be taken back. The zero Class is a missing one.
type Class string

// The classes.
const (
	Reversible   Class = "reversible"
	Recoverable  Class = "recoverable"
	Irreversible Class = "irreversible"
)

// Valid reports whether c is one of the classes.
func (c Class) Valid() bool { return c == Reversible || c == Recoverable || c == Irreversible }

// AtLeast returns the graver of two valid classes.
func (c Class) AtLeast(other Class) Class {
	if c == Reversible || other == Irreversible {
		return other
	}
	return c
}

// A Mode is how much is taken on trust.
type Mode string

// The modes.
const (
	WorkstationMode Mode = "workstation" // what is not known to be destructive runs
	SafeMode        Mode = "safe"        // what nothing covers is denied
	ParanoidMode    Mode = "paranoid"    // the same, and only an operator's own word covers anything
	ReadOnlyMode    Mode = "readonly"    // what does more than read is denied
)

// Valid reports whether m is one of the modes.
func (m Mode) Valid() bool {
	return m == WorkstationMode || m == SafeMode || m == ParanoidMode || m == ReadOnlyMode
}

// Advice is what a model said of a request. It is evidence, and decides nothing.
type Advice struct {
	// Allow is false for a denial.
	Allow  bool   `json:"allow"`
	Reason string `json:"reason"`
	// Risk is from 0 to 10. It is nil, and Class is empty, if the model gave none, or more than one.
	Risk  *int  `json:"risk,omitempty"`
	Class Class `json:"reversibility,omitempty"`
	// Model is the one that answered.
	Model string `json:"model,omitempty"`
}
