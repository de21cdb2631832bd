package e2e

import "testing"

func TestStatusAndValidateNameWhatIsAtLeastOnce(t *testing.T) {
	t.Parallel()
	const flow = `nodes:
  - {name: read, type: queueInput, queue: IN}
  - {name: charge, type: httpRequest, method: POST, url: "http://127.0.0.1:1/", into: receipt}
  - {name: save, type: insert, dataSource: DB, table: numbers, columns: {n: body}}
  - {name: confirm, type: queueOutput, queue: OUT}
`
	const parts = "outputs to OUT; node charge (httpRequest)"
	s := start(t, embedded+dataSource("sqlite:numbers.db", "")+"Deploy: [shop]\n", "shop/pay.flow.yaml", flow)
	contains(t, s.Run("", "validate", "shop"), "shop/pay: ok\n  at least once: "+parts)
	contains(t, s.Run("", "status"), "AT LEAST ONCE", "shop/pay  "+parts)
	s.Run("", "workload", "shop/pay", "delivery=atLeastOnce")
	contains(t, s.Run("", "status"), "shop/pay  writes to DB; "+parts)
}
