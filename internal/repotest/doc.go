// Package repotest holds the tests of the repository as a whole: its manual and
// its layers. It has no code of its own.
package repotest
