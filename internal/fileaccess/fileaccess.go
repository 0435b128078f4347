// Package fileaccess passes on what an operator has set on a file to the one that replaces it.
package fileaccess

import "io/fs"

// unchanged is the owner or group that Chown leaves as it is.
const unchanged = -1

// Access says who may use a file.
type Access struct {
	Perm     fs.FileMode
	UID, GID int
	ACL      []byte
}

// Of returns a file's access. Its ACL is read from path, which is empty if the file is gone.
func Of(info fs.FileInfo, path string) Access {
	uid, gid := ownerOf(info)
	return Access{info.Mode().Perm(), uid, gid, readACL(path)}
}

// File is what Apply needs of an open file.
type File interface {
	Chmod(fs.FileMode) error
	Chown(uid, gid int) error
	Name() string
}

// Apply gives a file as much of the access as this process may. Only the owner
// can change the rest, so the owner changes last.
func (a Access) Apply(file File) {
	_ = file.Chown(unchanged, a.GID)
	_ = file.Chmod(a.Perm) // the umask has taken bits from the mode it was made with
	if a.ACL != nil {
		writeACL(file.Name(), a.ACL)
	}
	_ = file.Chown(a.UID, unchanged)
}
