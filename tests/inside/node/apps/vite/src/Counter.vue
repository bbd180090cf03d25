<script setup>
import { reactive, ref } from 'vue';

defineProps({ label: String });
const count = ref(0);
const order = reactive({ id: 2, shipping: null });

function add() {
  count.value += 1;
}

function ship() {
  return order.shipping.courier;
}

function idle() {}
</script>

<template>
  <p>{{ label }}: {{ count }}</p>
  <button @click="add">Add</button>
  <button @click="ship">Ship</button>
  <button @click="idle">Idle</button>
</template>
