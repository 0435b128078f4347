// Package promised holds today's code to the manual of the last release, commit
// 326786b: a program that follows that manual must keep working.
//
// Its tests are such a program. They do not change with the API. A break that users
// gain from is made here too, and gets an upgrade step in the changelog.
package promised
