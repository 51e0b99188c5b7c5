package sandbox

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// syscallFilter returns a pipe that holds a seccomp program. It closes what namespaces leave open: typing into the
// terminal, the kernel's key rings, and sockets to a virtual machine's host, which io_uring could also make.
func syscallFilter() (*os.File, error) {
	arch, known := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !known {
		return nil, fmt.Errorf("sandboxes need an amd64 or arm64 machine, and this one is %s: give the seat no environment", runtime.GOARCH)
	}
	// These are offsets in struct seccomp_data. Both architectures keep an argument's low half first.
	const number, architecture, firstArgument, secondArgument = 0, 4, 16, 24
	const otherABI = 0x40000000 // x32 has numbers of its own
	load := func(offset uint32) bpf.Instruction { return bpf.LoadAbsolute{Off: offset, Size: 4} }
	var program []bpf.Instruction
	failIf := func(test bpf.JumpTest, value uint32, code unix.Errno) {
		program = append(program, bpf.JumpIf{Cond: test, Val: value, SkipFalse: 1}, bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(code)})
	}
	forbidArgument := func(call, offset, value uint32) {
		program = append(program, load(number), bpf.JumpIf{Cond: bpf.JumpEqual, Val: call, SkipFalse: 3}, load(offset))
		failIf(bpf.JumpEqual, value, unix.EPERM)
	}
	program = append(program, load(architecture))
	failIf(bpf.JumpNotEqual, arch, unix.ENOSYS)
	program = append(program, load(number))
	failIf(bpf.JumpGreaterOrEqual, otherABI, unix.ENOSYS)
	for _, call := range []uint32{unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_IO_URING_SETUP} {
		failIf(bpf.JumpEqual, call, unix.ENOSYS)
	}
	forbidArgument(unix.SYS_IOCTL, secondArgument, unix.TIOCSTI)
	forbidArgument(unix.SYS_IOCTL, secondArgument, unix.TIOCLINUX)
	forbidArgument(unix.SYS_SOCKET, firstArgument, unix.AF_VSOCK)
	assembled, err := bpf.Assemble(append(program, bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}))
	if err != nil {
		return nil, err
	}
	filter, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	return filter, errors.Join(binary.Write(writer, binary.NativeEndian, assembled), writer.Close())
}
