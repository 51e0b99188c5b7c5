package proc

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// laggard is a reader on a busy machine. The command goes on once it has begun to take the first output.
type laggard struct {
	taken strings.Builder
	goOn  *os.File
}

func (l *laggard) Write(p []byte) (int, error) {
	if l.taken.Len() == 0 {
		_ = l.goOn.Close()
		time.Sleep(200 * time.Millisecond)
	}
	return l.taken.Write(p)
}

func TestRunKeepsOutputThatIsReadLate(t *testing.T) {
	input, goOn, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer input.Close()
	output := &laggard{goOn: goOn}
	cmd := exec.Command("sh", "-c", "echo first; read nothing; echo last")
	cmd.Stdin, cmd.Stdout = input, output
	if err := Run(t.Context(), cmd, NewMark()); err != nil || output.taken.String() != "first\nlast\n" {
		t.Errorf("got %q, %v", output.taken.String(), err)
	}
}
