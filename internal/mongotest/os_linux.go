package mongotest

import "syscall"

func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }

// memoryDir returns a folder in memory with room for several servers, or "".
func memoryDir() string {
	const dir, room = "/dev/shm", 4 << 30
	var fs syscall.Statfs_t
	if syscall.Statfs(dir, &fs) != nil || float64(fs.Bavail)*float64(fs.Bsize) < room {
		return ""
	}
	return dir
}
