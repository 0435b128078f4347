package rollfile

import "io/fs"

// unchanged is the owner or group that Chown leaves as it is.
const unchanged = -1

// access is what an operator can set on a file to say who may use it.
type access struct {
	perm     fs.FileMode
	uid, gid int
	acl      []byte
}

func accessOf(info fs.FileInfo, acl []byte) access {
	uid, gid := ownerOf(info)
	return access{info.Mode().Perm(), uid, gid, acl}
}

// apply gives a file as much of the access as this process may. Only the owner
// can change the rest, so the owner changes last.
func (a access) apply(file handle) {
	_ = file.Chown(unchanged, a.gid)
	_ = file.Chmod(a.perm) // the umask has taken bits from the mode it was made with
	if a.acl != nil {
		writeACL(file.Name(), a.acl)
	}
	_ = file.Chown(a.uid, unchanged)
}
