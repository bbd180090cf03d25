<script>
  import Counter from './Counter.svelte';
</script>

<main><Counter label="Lamps" /></main>
