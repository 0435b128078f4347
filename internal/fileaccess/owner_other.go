//go:build !unix

package fileaccess

import "io/fs"

func ownerOf(fs.FileInfo) (uid, gid int) { return unchanged, unchanged }
