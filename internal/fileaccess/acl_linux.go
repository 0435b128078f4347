package fileaccess

import "syscall"

// aclAttribute holds what setfacl sets.
const aclAttribute = "system.posix_acl_access"

func readACL(path string) []byte {
	acl := make([]byte, 4096)
	n, err := syscall.Getxattr(path, aclAttribute, acl)
	if err != nil {
		return nil
	}
	return acl[:n]
}

func writeACL(path string, acl []byte) { _ = syscall.Setxattr(path, aclAttribute, acl, 0) }
