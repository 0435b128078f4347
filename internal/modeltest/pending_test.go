package modeltest

// Each of these switches on the checks or operations for a behaviour that the
// engine does not have yet. Delete it with the fix.
const (
	floatTotalsNeverFall   = false // no cumulative sum of positive values ever falls
	addedLevelsNeverExpire = false // IdleAfter spares a level that Add left off zero
	balancedAddsEndAtZero  = false // even after a cap dropped the increment, or a delete
	negativeDurationsAre0  = false
)
