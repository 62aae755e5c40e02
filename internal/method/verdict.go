package method

// A Verdict is why some advice is what it is.
type Verdict struct {
	Reason Reason
	Limit  Limit
}

// A Reason is the cause of a change, or of none. Snapshots hold its number.
type Reason int

// The reasons. The controller's Decision puts them in words.
const (
	Start Reason = iota
	Steady
	Watch
	WarmUp
	CatchUp
	Waiting
	Limited
	Stuck
	Void
	ScaleUp
	ScaleDown
	Forced
	Track
	Unknown
)

// Moves reports whether r is a reason to change.
func (r Reason) Moves() bool { return r >= ScaleUp && r <= Track }

// A Limit is what held a decision back. Snapshots hold its number.
type Limit int

// The limits. The controller's Decision puts them in words.
const (
	ByNothing Limit = iota
	ByBudget
	ByCeiling
	ByPartitions
	ByMaxTasks
	ByPin
	ByPrice
	ByFreeze
	ByChanges
	ByIgnored
	ByRejection
	ByFunc
	ByUnreadable
)
