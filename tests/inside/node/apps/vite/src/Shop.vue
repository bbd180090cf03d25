<script setup>
import Counter from './Counter.vue';
</script>

<template>
  <main><Counter label="Lamps" /></main>
</template>
