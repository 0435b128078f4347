// Package promised holds today's code to the manuals of the releases, commits 326786b
// and 7ede563: a program that follows either must keep working.
//
// Its tests are such a program. They do not change with the API. A break that users
// gain from is made here too, and gets an upgrade step in the changelog.
package promised
