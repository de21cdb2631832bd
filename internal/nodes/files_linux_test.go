package nodes_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/integrationserver/integrationserver/test/flowtest"
)

func TestAFileThatIsOpenForWritingIsNotTaken(t *testing.T) {
	t.Parallel()
	rig := flowtest.NewRig(t)
	drop(t, rig, "slow.txt", "12", 2*time.Hour)
	drop(t, rig, "later.txt", "7\n", time.Hour)
	path := filepath.Join(rig.Dir, "in", "slow.txt")
	writer, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)
	run(t, rig, "{order: queue}", fmt.Sprintf(fromFolder, "records: lines")+out)
	expect(t, bodiesOf(awaitMessages(t, rig, "OUT", 1)), "7")

	_, err = writer.WriteString("50\n")
	must(t, err)
	must(t, writer.Close())
	must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
	expect(t, bodiesOf(awaitMessages(t, rig, "OUT", 2)), "7", "1250")
}
