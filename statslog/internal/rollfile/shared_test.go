//go:build linux || darwin

package rollfile

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/statroll/statroll/internal/fileaccess"
)

func TestTwoProcessesLoseNoLine(t *testing.T) {
	const lines = 600
	writeAll := func(f *File, who string) {
		for i := range lines {
			write(t, f, fmt.Sprintf("%s %04d\n", who, i))
		}
		require.NoError(t, f.Close())
		require.Zero(t, f.Lost())
	}
	opts := Options{MaxSize: 200, Backups: 1 << 20, Gzip: true}
	if path := os.Getenv(childLog); path != "" {
		f := open(t, path, opts)
		fmt.Println()
		writeAll(f, "child")
		return
	}
	path := tempLog(t)
	f, cmd := open(t, path, opts), child(t, path)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	_, err = stdout.Read(make([]byte, 1))
	require.NoError(t, err)
	writeAll(f, "parent")
	out, _ := io.ReadAll(stdout)
	require.NoError(t, cmd.Wait(), "%s", out)

	next := map[string]int{}
	for line := range strings.Lines(strings.Join(texts(t, path), "")) {
		who, _, _ := strings.Cut(line, " ")
		require.Equal(t, fmt.Sprintf("%s %04d\n", who, next[who]), line)
		next[who]++
	}
	assert.Equal(t, map[string]int{"parent": lines, "child": lines}, next)
	for _, name := range names(t, path) {
		require.Regexp(t, `^stats(\.log|-.*\.log\.gz)$`, name)
	}
}

// paused is a log whose writes wait for a second.
type paused struct{ handle }

func (p paused) Write(b []byte) (int, error) {
	time.Sleep(time.Second)
	return p.handle.Write(b)
}

func TestNobodyRollsDuringAnothersWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path, opts := tempLog(t), Options{MaxSize: 4, Backups: 9, Gzip: true}
		slow, other := open(t, path, opts), open(t, path, opts)
		write(t, slow, "a\n")
		slow.log = paused{slow.log}
		go write(t, slow, "b\n")
		synctest.Wait()
		write(t, other, "cc\n")
		time.Sleep(time.Minute)
		write(t, slow, "\n")
		assert.Equal(t, []string{"a\nb\n", "cc\n\n"}, texts(t, path))
	})
}

func TestAnothersLineInPartsIsNotCut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := tempLog(t)
		f, other := open(t, path, roomy), open(t, path, roomy)
		write(t, f, "SUM: 7")
		go write(t, other, "SUM: 2\n")
		synctest.Wait()
		write(t, f, "00\n")
		time.Sleep(time.Second)
		assert.Equal(t, "SUM: 700\nSUM: 2\n", read(t, path))
	})
}

func TestLockThatIsNeverFreedCostsOneWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := tempLog(t)
		f, began := open(t, path, roomy), time.Now()
		release, _ := lockPath(path)
		defer release()
		write(t, f, "a\n", "b\n", "c\n")
		assert.Equal(t, lockTimeout, time.Since(began).Truncate(time.Second))
		assert.Equal(t, "a\nb\nc\n", read(t, path))
	})
}

func TestBackupThatAnotherIsCompressingIsLeftToIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path, opts := tempLog(t), Options{MaxSize: 100, Backups: 1, Gzip: true}
		b := newBackups(path, opts).at(time.Unix(0, 0).UTC())
		put(t, b.plain, "a\n")
		release, _ := lockPath(b.plain)
		defer release()
		require.NoError(t, packWhole(b))
		require.NoError(t, open(t, path, opts).Close())
		assert.FileExists(t, b.temp)
		assert.NoFileExists(t, b.gzipped)
	})
}

func TestAccessOutlastsRollingUnderAUmask(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o022))
	uid, gid := os.Getuid(), os.Getgid()
	if uid == 0 {
		uid, gid = 1234, 5678
	} else if groups, _ := os.Getgroups(); len(groups) > 0 {
		gid = groups[len(groups)-1]
	}
	path := tempLog(t)
	f := open(t, path, Options{MaxSize: 2, Backups: 2, Gzip: true})
	require.NoError(t, os.Chown(path, uid, gid))
	require.NoError(t, os.Chmod(path, 0o660))
	write(t, f, "a\n", "b\n")
	require.NoError(t, os.Remove(path))
	write(t, f, "c\n", "d\n")
	require.NoError(t, f.Close())
	require.Len(t, names(t, path), 3)
	for _, name := range names(t, path) {
		info, err := os.Stat(filepath.Join(filepath.Dir(path), name))
		require.NoError(t, err)
		assert.Equal(t, fileaccess.Access{Perm: 0o660, UID: uid, GID: gid}, fileaccess.Of(info, ""), name)
	}
}

func TestACLOutlastsRolling(t *testing.T) {
	// user::rw-, user:1234:r--, group::---, mask::r--, other::---
	const acl = "\x02\x00\x00\x00" + "\x01\x00\x06\x00\xff\xff\xff\xff" + "\x02\x00\x04\x00\xd2\x04\x00\x00" +
		"\x04\x00\x00\x00\xff\xff\xff\xff" + "\x10\x00\x04\x00\xff\xff\xff\xff" + "\x20\x00\x00\x00\xff\xff\xff\xff"
	path := tempLog(t)
	f := open(t, path, Options{MaxSize: 2, Backups: 2, Gzip: true})
	readACL := func(path string) []byte { return fileaccess.Of(f.info, path).ACL }
	access := fileaccess.Of(f.info, "")
	access.ACL = []byte(acl)
	if access.Apply(f.log); readACL(path) == nil {
		t.Skip("no ACLs on this file system")
	}
	write(t, f, "a\n", "b\n", "c\n")
	require.NoError(t, f.Close())
	require.Len(t, names(t, path), 3)
	for _, name := range names(t, path) {
		assert.Equal(t, acl, string(readACL(filepath.Join(filepath.Dir(path), name))), name)
	}
}

// unsyncable is a log whose Sync fails.
type unsyncable struct{ handle }

func (unsyncable) Sync() error { return errFull }

func TestSyncCoversALogThatHasRolled(t *testing.T) {
	for _, lines := range [][]string{{"a\n"}, {"a\n", "b\n"}} {
		f := open(t, tempLog(t), Options{MaxSize: 2, Backups: 1})
		f.log = unsyncable{f.log}
		write(t, f, lines...)
		assert.ErrorIs(t, f.Sync(), errFull)
		assert.NoError(t, f.Sync())
	}
}
