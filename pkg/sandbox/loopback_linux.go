package sandbox

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Loopback inside is the sandbox's own, so the kernel refuses a connection to a port that was not granted, and the
// proxy never hears of it. A raw socket in that network sees the refusal. It only listens: the sandbox holds without it.

// ownServerPatience is how long a command has to bring up a server of its own on a port that it has tried.
const ownServerPatience = 15 * time.Second

// The flags of the two replies to an attempt to connect.
const (
	synAck = 0x12
	rstAck = 0x14
)

// reply is how a port of 127.0.0.1 answered such an attempt.
type reply struct {
	port    uint16
	refused bool
}

// watchLoopback reports the refused ports of a process's network that have a server outside, until stop is called.
func watchLoopback(p Policy, pid int) (stop func() error, err error) {
	tap, err := openTap(p, pid)
	if err != nil {
		return nil, err
	}
	replies, done := make(chan reply), make(chan struct{})
	go readReplies(tap, replies)
	go func() {
		defer close(done)
		p.Network.reportRefused(replies)
	}()
	return func() error {
		err := tap.SetReadDeadline(time.Now())
		<-done
		return errors.Join(err, tap.Close())
	}, nil
}

// openTap has the socket opened by a process that joins the network as its owner, which nothing inside is.
func openTap(p Policy, pid int) (*os.File, error) {
	self, selfErr := os.Executable()
	nsenter, err := trustedProgram(p, "nsenter")
	if err = errors.Join(err, selfErr); err != nil {
		return nil, err
	}
	network, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", pid))
	if err != nil {
		return nil, err
	}
	defer network.Close()
	fd, err := unix.IoctlRetInt(int(network.Fd()), unix.NS_GET_USERNS)
	if err != nil {
		return nil, err
	}
	owner := os.NewFile(uintptr(fd), "user namespace")
	defer owner.Close()
	outer, inner, err := newChannel()
	if err != nil {
		return nil, err
	}
	defer outer.Close()
	cmd := exec.Command(nsenter, "--user=/proc/self/fd/4", "--net=/proc/self/fd/5", "--preserve-credentials", self, StepCommand, "tap")
	cmd.Env, cmd.ExtraFiles = []string{}, []*os.File{inner, owner, network}
	if err := errors.Join(cmd.Run(), inner.Close()); err != nil {
		return nil, err
	}
	_, handed, err := receive(outer, 1)
	if err != nil {
		return nil, err
	}
	return handed[0], nil
}

// handOutTap is that process. The socket gets only the replies of 127.0.0.1 to attempts to connect.
func handOutTap() error {
	const source, sequence, flags = 12, 4, 13 // the first is in the IP header, and the others in TCP's
	assembled, err := bpf.Assemble([]bpf.Instruction{
		bpf.LoadAbsolute{Off: source, Size: 4}, bpf.JumpIf{Val: 127<<24 | 1, SkipFalse: 8},
		bpf.LoadMemShift{}, bpf.LoadIndirect{Off: flags, Size: 1}, bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: synAck | rstAck},
		bpf.JumpIf{Val: synAck, SkipTrue: 3}, bpf.JumpIf{Val: rstAck, SkipFalse: 3},
		// A reset of a connection that was open has a sequence number.
		bpf.LoadIndirect{Off: sequence, Size: 4}, bpf.JumpIf{Val: 0, SkipFalse: 1},
		bpf.RetConstant{Val: maxHeaders}, bpf.RetConstant{Val: 0},
	})
	if err != nil {
		return err
	}
	var filter []unix.SockFilter
	for _, i := range assembled {
		filter = append(filter, unix.SockFilter{Code: i.Op, Jt: i.Jt, Jf: i.Jf, K: i.K})
	}
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_RAW|unix.SOCK_NONBLOCK, unix.IPPROTO_TCP)
	if err == nil {
		err = unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})
	}
	if err != nil {
		return err
	}
	return unix.Sendmsg(channelFD, []byte{0}, unix.UnixRights(fd), nil, 0)
}

// maxHeaders has room for the longest IP header and the fixed part of TCP's.
const maxHeaders = 60 + 20

// readReplies passes on what the tap gets until its deadline, and then what is left in it.
func readReplies(tap *os.File, replies chan<- reply) {
	defer close(replies)
	packet := make([]byte, maxHeaders)
	pass := func(_ int, err error) bool {
		if err == nil {
			tcp := packet[4*(packet[0]&0xf):]
			replies <- reply{port: binary.BigEndian.Uint16(tcp), refused: tcp[13]&rstAck == rstAck}
		}
		return err == nil
	}
	for more := true; more; {
		more = pass(tap.Read(packet))
	}
	for more := true; more; {
		size, _, err := unix.Recvfrom(int(tap.Fd()), packet, unix.MSG_DONTWAIT)
		more = pass(size, err)
	}
}

// reportRefused leaves out each port on which the command has had a server of its own.
func (n Network) reportRefused(replies <-chan reply) {
	own, waiting := map[uint16]bool{}, map[uint16]time.Time{}
	report := func(triedBefore time.Time) {
		if len(waiting) == 0 {
			return
		}
		served := servedPorts()
		for _, port := range slices.Sorted(maps.Keys(waiting)) {
			if waiting[port].After(triedBefore) {
				continue
			}
			if delete(waiting, port); served[port] && n.Access("127.0.0.1", port) != Granted {
				n.Blocked(Block{Host: "127.0.0.1", Port: port})
			}
		}
	}
	var look <-chan time.Time
	for {
		select {
		case r, open := <-replies:
			switch _, known := waiting[r.port]; {
			case !open:
				report(time.Now())
				return
			case !r.refused:
				own[r.port] = true
				delete(waiting, r.port)
			case !known && !own[r.port]:
				waiting[r.port] = time.Now()
			}
		case now := <-look:
			look = nil
			report(now.Add(-ownServerPatience))
		}
		if look == nil && len(waiting) > 0 {
			look = time.After(ownServerPatience)
		}
	}
}

// servedPorts returns the TCP ports on which something in this process's network listens.
func servedPorts() map[uint16]bool {
	const listening = "0A"
	ports := map[uint16]bool{}
	for _, name := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		table, _ := os.ReadFile(name)
		for row := range strings.Lines(string(table)) {
			if fields := strings.Fields(row); len(fields) > 3 && fields[3] == listening {
				_, hex, _ := strings.Cut(fields[1], ":")
				port, _ := strconv.ParseUint(hex, 16, 16)
				ports[uint16(port)] = true
			}
		}
	}
	return ports
}
