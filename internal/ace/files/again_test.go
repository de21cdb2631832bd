package files_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/integrationserver/integrationserver/internal/atomicfile"
	"github.com/integrationserver/integrationserver/test/aceserver"
	"github.com/integrationserver/integrationserver/test/acetest"
)

func TestAMessageThatIsRunAgainFindsItsOwnFile(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"outputMode=create", "outputMode=archiveAndReplace writeMode=writeInPlace"} {
		s, dir := aceserver.New(t), t.TempDir()
		atomicfile.SetOrigin(dir, "probe")
		if atomicfile.Origin(dir) == "" {
			t.Skip("this file system keeps no extended attributes")
		}
		write := ": FileOutput outputFilename=f outputDirectory=" + dir + " " + mode
		s.MustInstall("app", map[string]string{"f.msgflow": acetest.Flow(
			"in: MQInput queueName=IN", "first"+write, "fail: Throw", "again"+write, "out: MQOutput queueName=OUT",
			"in -> first", "first -> fail", "in.failure -> again", "again -> out")})
		s.Put("IN", "a")
		s.Expect("OUT", "a")
		if _, err := os.Stat(filepath.Join(dir, "mqsiarchive", "f")); err == nil {
			t.Errorf("with %s there are two files", mode)
		}
	}
}
