<script>
  const { label } = $props();
  let count = $state(0);
  const order = $state({ id: 2, shipping: null });

  function add() {
    count += 1;
  }

  function ship() {
    return order.shipping.courier;
  }

  function idle() {}
</script>

<p>{label}: {count}</p>
<button onclick={add}>Add</button>
<button onclick={ship}>Ship</button>
<button onclick={idle}>Idle</button>
