package main

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"testing/fstest"
	"time"

	"gitrig/pkg/files"
	"gitrig/pkg/rig"
	"gitrig/pkg/seat"
)

func environmentSections() []section {
	return []section{{"sandbox", sandboxes}, {"environment", cachedEnvironment}}
}

// sandboxes puts `env run` beside srt, if that is installed. Each allows one loopback server and nothing else.
func sandboxes(b *bench) {
	size := b.size(512, 64) << 20
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(size))
		block := make([]byte, 1<<20)
		for range size / len(block) {
			_, _ = w.Write(block)
		}
	}))
	b.cleanup(server.Close)
	r, address := b.rig(), server.Listener.Addr().String()
	r.run("gitrig", "env", "create", "bench", "--limited", "--no-package-managers", "--allow-local", address)

	// try goes through the proxy in a tunnel, as HTTPS does.
	try := func(name string, sandbox ...string) (launch time.Duration, bytesPerSecond float64) {
		launch = r.typical(append(sandbox, "true")...).wall
		var speeds []float64
		for range b.size(5, 1) {
			speeds = append(speeds, got(strconv.ParseFloat(r.run(append(sandbox,
				"curl", "-fsS", "--noproxy", "none.invalid", "--proxytunnel", "-o", os.DevNull, "-w", "%{speed_download}", server.URL)...), 64)))
		}
		bytesPerSecond = percentile(speeds, 50)
		b.row(name, fmt.Sprintf("%s a launch, %.0f MB/s", brief(launch), bytesPerSecond/megabyte), "")
		return launch, bytesPerSecond
	}
	try("no sandbox", "env")
	ourLaunch, ourSpeed := try("gitrig env run", "gitrig", "env", "run", "bench", "--")
	srt := got(filepath.Abs(filepath.Join(cmp.Or(os.Getenv("GITRIG_TEST_TOOLS"), ".tools/bin"), "srt")))
	if !files.Exists(srt) {
		b.row("srt", "not measured: `make peers` installs it", "")
		return
	}
	writeFile(r.path("srt.json"), fmt.Sprintf(`{"network": {"allowedDomains": [%q], "deniedDomains": []},
		"filesystem": {"denyRead": [], "allowWrite": [], "denyWrite": []}}`, address))
	theirLaunch, theirSpeed := try("srt", srt, "--settings", r.path("srt.json"), "--")
	faster, more := ratio(theirLaunch, ourLaunch), ourSpeed/theirSpeed
	b.row("a launch beside srt", fmt.Sprintf("%.0f times faster", faster), goal(faster >= 10, "10 times"))
	b.row("throughput beside srt", fmt.Sprintf("%.1f times", more), goal(more >= 4, "4 times"))
}

// cachedEnvironment times `up` until a seat is idle, with and without an environment whose package is installed.
func cachedEnvironment(b *bench) {
	open, confined := b.rig(scriptedSeats(1, rig.Builder, "true")...), b.rig(scriptedSeats(1, rig.Builder, "true")...)
	var wheel bytes.Buffer
	archive := zip.NewWriter(&wheel)
	must(archive.AddFS(fstest.MapFS{
		"tool-1.0.dist-info/METADATA": {Data: []byte("Metadata-Version: 2.1\nName: tool\nVersion: 1.0\n"), Mode: 0o644},
		"tool-1.0.dist-info/WHEEL":    {Data: []byte("Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"), Mode: 0o644},
		"tool-1.0.dist-info/RECORD":   {Mode: 0o644},
	}))
	must(archive.Close())
	writeFile(confined.path("wheels", "tool-1.0-py3-none-any.whl"), wheel.String())
	confined.env = append(confined.env, "PIP_NO_INDEX=1", "PIP_FIND_LINKS="+confined.path("wheels"))
	confined.sh(`gitrig env create bench --limited --no-package-managers --pip tool; gitrig env publish bench
		gitrig seats env builder-s0 bench; gitrig install`)

	start := func(r *scratchRig) time.Duration {
		began := time.Now()
		r.run("gitrig", "up")
		r.awaitIdle()
		defer r.run("gitrig", "down")
		return seat.Load(r.home, "builder-s0").Since.Sub(began)
	}
	// The first start also makes the clone, and runs the self-test.
	start(open)
	start(confined)
	var without, with []time.Duration
	for range b.size(15, 3) {
		without, with = append(without, start(open)), append(with, start(confined))
	}
	added := percentile(with, 50) - percentile(without, 50)
	b.row("a seat's start with no environment", brief(percentile(without, 50)), "")
	b.row("added by a cached environment", brief(added), goal(added < 50*time.Millisecond, "under 50 ms"))
}
